package dev.berth.app;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses BERTH = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.berth");

    @Test
    void modulesUseOnlyThoseBeneathThem() {
        var layers = layeredArchitecture().consideringOnlyDependenciesInLayers();
        for (String module :
                List.of("schemas", "core", "ledger", "kube", "ingest", "scheduler", "api", "simulator", "app")) {
            layers = layers.layer(module).definedBy("dev.berth." + module + "..");
        }
        layers.whereLayer("schemas")
                .mayNotAccessAnyLayer()
                .whereLayer("core")
                .mayOnlyAccessLayers("schemas")
                .whereLayer("ledger")
                .mayOnlyAccessLayers("schemas", "core")
                .whereLayer("kube")
                .mayOnlyAccessLayers("schemas", "core")
                .whereLayer("ingest")
                .mayOnlyAccessLayers("schemas", "core", "ledger", "kube")
                .whereLayer("scheduler")
                .mayOnlyAccessLayers("schemas", "core", "ledger", "kube")
                .whereLayer("api")
                .mayOnlyAccessLayers("schemas", "core", "ledger", "kube")
                .whereLayer("app")
                .mayNotBeAccessedByAnyLayer()
                .check(BERTH);
    }

    @Test
    void theCoreIsPure() {
        noClasses()
                .that()
                .resideInAPackage("dev.berth.core..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.kafka..", "io.fabric8..", "java.util.concurrent..", "java.io..", "java.net..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Thread.class, System.class, Clock.class, Random.class)
                .orShould()
                .callMethod(Instant.class, "now")
                .check(BERTH);
    }

    @Test
    void onlyTheLedgerAndTheEmbeddedBrokerKnowKafka() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.berth.ledger..", "dev.berth.app..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.apache.kafka..")
                .check(BERTH);
    }
}
