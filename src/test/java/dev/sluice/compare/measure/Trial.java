package dev.sluice.compare.measure;

import java.util.concurrent.Callable;

/** One measurement of one product, which is repeated in each round. */
public record Trial(String name, Callable<Measurements> run) {}
