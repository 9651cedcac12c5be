package dev.sluice;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses SLUICE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.sluice");

    @ParameterizedTest
    @CsvSource({
        "org.rocksdb..,dev.sluice.store",
        "org.apache.kafka..,dev.sluice.kafka..",
        "org.apache.pulsar..,dev.sluice.pulsar"
    })
    void onePackageAloneUsesEachLibrary(String library, String owner) {
        noClasses()
                .that()
                .resideOutsideOfPackage(owner)
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(SLUICE);
    }

    @Test
    void theLibraryNeedsOnlyWhatItsPomBrings() {
        classes()
                .that()
                .resideInAnyPackage("dev.sluice.client", "dev.sluice.message")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "dev.sluice.client",
                        "dev.sluice.message",
                        "java..",
                        "javax.crypto..",
                        "javax.net.ssl..",
                        "com.fasterxml.jackson.core..",
                        "org.jspecify..")
                .check(SLUICE);
    }

    @Test
    void packagesDependOnEachOtherInOneDirection() {
        slices().matching("dev.sluice.(**)").should().beFreeOfCycles().check(SLUICE);
    }
}
