package dev.sluice.cli;

import picocli.CommandLine.Command;

@Command(name = "store", description = "Work on the store of a stopped agent.")
final class StoreCommand {}
