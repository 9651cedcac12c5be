package dev.sluice.cli;

@picocli.CommandLine.Command(name = "bench")
final class BenchCommand {}
