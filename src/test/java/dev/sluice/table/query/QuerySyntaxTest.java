package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.store.state.Row;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QuerySyntaxTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /a = green tea      | {"a":"green tea"}            | true
            /a=x=y<z            | {"a":"x=y<z"}                | true
            "/a=b"=1            | {"a=b":1}                    | true
            /a~1b/c~0=1         | {"a/b":{"c~":1}}             | true
            /a!b^=x             | {"a!b":"xy"}                 | true
            >200                | 230                          | true
            /a=                 | {"a":""}                     | true
            /a=0042             | {"a":42}                     | false
            /a=42               | {"a":"42"}                   | true
            /a=42               | {"a":"42.0"}                 | false
            /a="42"             | {"a":42}                     | false
            /a=true             | {"a":"true"}                 | false
            /a<5                | {"a":"4"}                    | false
            /a>=2027-03-01      | {"a":"2027-03-02T04:10:07Z"} | true
            /a=1                | {"a":1,"a":2}                | true
            /a=2                | {"a":1,"a":2}                | false
            /a!=1               | {}                           | false
            /a!=1               | {"a":[]}                     | true
            /a/01=2             | {"a":[1,2]}                  | false
            /a>1e999999999999   | {"a":1e99}                   | false
            """)
    void aConditionMeansWhatTheManualSays(String condition, String value, boolean matches) {
        assertThat(Filter.parse(List.of(condition)).matches(row(value))).isEqualTo(matches);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /price         | none of the operators
            price=1        | starts with a slash
            /a~b=1         | write ~0 for a tilde
            /a==1          | the operators are
            /a<>1          | the operators are
            /a=>1          | the operators are
            /a<            | needs a number or text
            /a>null        | needs a number or text
            /a<.5          | write a number as JSON does
            /a<2,5         | write a number as JSON does
            /a=[1]         | cannot be compared
            /a="tea        | one whole JSON string
            "/a=1          | not with a JSON string
            """)
    void aMalformedConditionIsRefusedWithItsCause(String condition, String cause) {
        assertThatThrownBy(() -> Filter.parse(List.of(condition)))
                .isInstanceOf(InvalidMessageException.class)
                .hasMessageStartingWith("where: ")
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /b, /a            | {"a": 1.50, "b": [1, 2], "c": 3} | {"b":[1, 2],"a":1.50}
            /x/y,/a/b,/a/z,/c | {"a":{"b":null,"c":2}}           | {"a":{"b":null}}
            /a/b,/a,/a        | {"a":{"b":1,"c":2}}              | {"a":{"b":1,"c":2}}
            /a/1,/q"          | {"a":[5,6],"q\\"":7}             | {"a":{"1":6},"q\\"":7}
            /a                | {"a":1                           | {}
            /a                | {"b":1}                          | {}
            """)
    void fieldsKeepTheirNestingAndTheirBytes(String fields, String value, String picked) {
        assertThat(Projection.parse(fields).apply(row(value)).getText()).isEqualTo(picked);
    }

    @Test
    void theValueOfAnInlinePairIsQueriedAndAnEncryptedOneIsNot() {
        Filter filter = Filter.parse(List.of("/a=1"));
        byte[] json = "{\"a\":1}".getBytes(UTF_8);
        Row pair = row(Message.builder()
                .key("k")
                .value(new KeyValue(new byte[3], json), KeyValueEncodingType.INLINE)
                .build());
        assertThat(filter.matches(pair)).isTrue();
        assertThat(Projection.parse("/a").apply(pair).getData()).isEqualTo(json);
        assertThat(filter.matches(row(new RawMessageBuilder(row("{\"a\":1}").message())
                        .encrypted(true)
                        .build())))
                .isFalse();
    }

    static Row row(String value) {
        return row(Message.builder().key("k").value(value).build());
    }

    private static Row row(Message message) {
        return Row.of(new RawMessageBuilder(message).buildStored(1, 300, 5), false, 1_000);
    }
}
