package dev.berth.app.rig;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** The base of test classes that share one {@link Stage} among their tests. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class OnStage {
    private Stage stage;

    protected final Stage stage() {
        return stage;
    }

    protected String manifest() {
        return "";
    }

    protected List<String> berthFlags() {
        return List.of();
    }

    protected String[] apiServerFlags() {
        return new String[0];
    }

    @BeforeAll
    final void raise(@TempDir Path folder) throws Exception {
        stage = new Stage(folder, manifest(), berthFlags(), apiServerFlags());
    }

    @AfterAll
    final void strike() throws IOException {
        if (stage != null) {
            stage.close();
        }
    }
}
