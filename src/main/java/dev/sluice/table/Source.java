package dev.sluice.table;

/** An upstream topic. */
public interface Source {
    /** Connects. */
    interface Opener {}
}
