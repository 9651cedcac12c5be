/** Tests a cluster step by step, for {@code sluice check}. A check sends no message and creates no topic. */
@NullMarked
package dev.sluice.upstream.check;

import org.jspecify.annotations.NullMarked;
