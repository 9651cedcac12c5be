package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class HelpTest {
    /** A call of sluice, up to whatever the shell would take for its end. */
    private static final Pattern CALL = Pattern.compile("(?m)(?:^ +|\\| )sluice ([^|&<>#\n]*)");

    private static final Pattern WORD = Pattern.compile("'[^']*'|\\S+");

    static Stream<Named<CommandLine>> commands() {
        return withSubcommands(new CommandLine(new Main()))
                .filter(command -> !command.getCommandSpec().helpCommand())
                .map(command -> Named.of(command.getCommandSpec().qualifiedName(), command));
    }

    private static Stream<CommandLine> withSubcommands(CommandLine command) {
        return Stream.concat(
                Stream.of(command), command.getSubcommands().values().stream().flatMap(HelpTest::withSubcommands));
    }

    @ParameterizedTest
    @MethodSource("commands")
    void eachCommandsHelpHasItsOwnExamplesAndTheyParse(CommandLine command) {
        String examples = command.getHelp().footer();
        assertThat(examples).contains("Example", command.getCommandSpec().qualifiedName());
        for (Matcher call = CALL.matcher(examples); call.find(); ) {
            new CommandLine(new Main())
                    .parseArgs(WORD.matcher(call.group(1))
                            .results()
                            .map(word -> word.group().replace("'", ""))
                            .toArray(String[]::new));
        }
    }
}
