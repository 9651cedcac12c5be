package dev.sluice.message.internal.text;

/** The syntax of the names of topics, tables, clusters and producers. It is Kafka's rule for topics. */
public final class NameSyntax {
    private static final int MAX_LENGTH = 249;

    private NameSyntax() {}

    public static boolean isLegal(String name) {
        boolean legal = !name.isEmpty() && name.length() <= MAX_LENGTH && !name.equals(".") && !name.equals("..");
        for (int i = 0; legal && i < name.length(); i++) {
            char c = name.charAt(i);
            legal = (c < 0x80 && Character.isLetterOrDigit(c)) || c == '.' || c == '_' || c == '-';
        }
        return legal;
    }

    /** Returns the error message for a name that is not legal. */
    public static String explain(String name) {
        return Text.quote(name) + " is not a name: use 1 to " + MAX_LENGTH + " letters, digits, '.', '_' or '-'";
    }
}
