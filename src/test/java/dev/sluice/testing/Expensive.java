package dev.sluice.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIf;

/** Takes long, and so runs only against the native binary, or with -Dfaults=short or -Dfaults=long. */
@Retention(RetentionPolicy.RUNTIME)
@EnabledIf("dev.sluice.testing.Harness#runsExpensiveTests")
public @interface Expensive {}
