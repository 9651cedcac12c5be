package dev.sluice.compare;

import java.util.concurrent.Callable;

/** One contender's turn in a round. */
record Trial(String name, Callable<Figures> run) {}
