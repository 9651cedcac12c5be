/** Runs a server's process, and measures its rate, CPU, memory and disk from outside. */
package dev.sluice.compare.measure;
