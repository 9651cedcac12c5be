/** Finds what the user meant by an unknown key: a typo, or a setting of a broker's stock client. It reads no file. */
@NullMarked
package dev.sluice.config.advice;

import org.jspecify.annotations.NullMarked;
