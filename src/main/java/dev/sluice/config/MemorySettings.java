package dev.sluice.config;

/**
 * The limit on the agent's memory, and the limits on input that follow from it.
 *
 * @param maxRequestBytes the largest request to any listener, also once it is decompressed
 */
public record MemorySettings(long maxBytes, int maxRequestBytes, int maxMessageBytes) {
    private static final int MIB = 1 << 20;
    private static final long MIN_BYTES = 96 * MIB;
    private static final long MAX_BYTES = 16L << 30;
    private static final long DEFAULT_BYTES = 192 * MIB;
    private static final int MAX_REQUEST_BYTES = 32 * MIB;
    private static final long MAX_TOPICS = 20_000;
    private static final int DEFAULT_MESSAGE_BYTES = 8 * MIB;

    /** A request exists several times while it is stored, so each byte of its limit takes this many of the budget. */
    private static final int BYTES_PER_REQUEST_BYTE = 4;

    /** Storing, forwarding and tables may each be copying a message of the largest size. */
    private static final int BYTES_PER_MESSAGE_BYTE = 16;

    /**
     * Shrinks a default agent's limit on things that stay in memory, such as topics and connections. The runtime takes
     * the same memory under any budget, so such limits shrink faster than the budget, as that of a request does.
     */
    public int scaleDown(long defaultLimit) {
        return (int) (defaultLimit * maxRequestBytes / MAX_REQUEST_BYTES);
    }

    /** Returns a limit on connections that also grows with the budget, by one for each {@code budgetBytesEach}. */
    public int maxConnections(int budgetBytesEach) {
        return scaleDown(Math.max(maxBytes, DEFAULT_BYTES) / budgetBytesEach);
    }

    public int maxTopics() {
        return scaleDown(MAX_TOPICS);
    }

    /** Returns how many subscriptions clients may make. Each stays in memory, as a topic does. */
    public int maxSubscriptions() {
        return maxTopics() / 4;
    }

    /** Returns how many MQTT sessions may be stored, besides the other subscriptions. */
    public int maxStoredSessions() {
        return maxTopics() / 2;
    }

    public static MemorySettings read(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        long askedMessageBytes = top.bytes("max-message-size", 0, 1, Settings.MESSAGE_BYTES_CEILING);
        if (askedMessageBytes == 0 && top.text("max-message-size").isPresent()) {
            throw top.error("max-message-size", "must be at least 1 byte");
        }
        long neededBytes = DEFAULT_BYTES + BYTES_PER_MESSAGE_BYTE * (askedMessageBytes - DEFAULT_MESSAGE_BYTES);
        long maxBytes = top.bytes("max-memory", Math.max(DEFAULT_BYTES, neededBytes), MIN_BYTES, MAX_BYTES);
        if (maxBytes < neededBytes) {
            throw top.error(
                    "max-memory",
                    "must be at least " + (neededBytes + MIB - 1) / MIB + "M for this sluice.max-message-size");
        }
        long belowDefault = Math.max(0, DEFAULT_BYTES - maxBytes);
        long messageBytes = askedMessageBytes > 0
                ? askedMessageBytes
                : DEFAULT_MESSAGE_BYTES - belowDefault / BYTES_PER_MESSAGE_BYTE;
        return new MemorySettings(
                maxBytes, (int) (MAX_REQUEST_BYTES - belowDefault / BYTES_PER_REQUEST_BYTE), (int) messageBytes);
    }
}
