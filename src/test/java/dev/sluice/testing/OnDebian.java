package dev.sluice.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Needs root or Debian's packages, and so runs only with -Dmachine=debian. */
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(named = "machine", matches = "debian")
public @interface OnDebian {}
