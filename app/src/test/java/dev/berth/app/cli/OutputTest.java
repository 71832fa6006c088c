package dev.berth.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

class OutputTest {
    private static String print(Output output, Output.Format format, String item) throws IOException {
        StringWriter text = new StringWriter();
        output.print(new JsonMapper().readTree("{\"items\":[" + item + "]}"), format, new PrintWriter(text, true));
        return text.toString();
    }

    @Test
    void namesStayTextInASpreadsheetAndInATerminal() throws IOException {
        String device =
                "{\"cluster\":\"=1+1\",\"node\":\" @a\",\"id\":\"a,\\\"b\",\"model\":\"\\u001b[2J\\n\",\"identified\":true}";

        assertThat(print(DevicesCommand.OUTPUT, Output.Format.CSV, device)).contains("\n'=1+1,' @a,\"a,\"\"b\",?[2J?,");
        assertThat(print(DevicesCommand.OUTPUT, Output.Format.TABLE, device))
                .hasLineCount(2)
                .doesNotContain("\u001b");
    }

    @Test
    void anAllocationMakesACsvRowForEachDevice() throws IOException {
        String allocation =
                "{\"pod\":\"p\",\"devices\":[{\"id\":\"a\",\"memoryMiB\":1,\"cores\":2},{\"id\":\"b\",\"memoryMiB\":3,\"cores\":4}]}";

        assertThat(print(AllocationsCommand.OUTPUT, Output.Format.CSV, allocation)
                        .lines()
                        .skip(1))
                .containsExactly("\"\",,p,,,,,,a,1,2,", "\"\",,p,,,,,,b,3,4,");
    }
}
