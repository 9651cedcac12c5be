package dev.sluice.compare;

import java.util.concurrent.Callable;

/** One measurement of one product, which is repeated in each round. */
record Trial(String name, Callable<Measurements> run) {}
