/**
 * What a message is, and how it is spelled: in bytes, in JSON and in lines.
 *
 * <p>Every door builds its messages through {@link dev.sluice.message.MessageFields}, so a field has one meaning
 * everywhere. The library and the store also share their rule for gathering a batch here. This package ships in the
 * client library and may depend on jackson-core alone.
 */
@NullMarked
package dev.sluice.message;

import org.jspecify.annotations.NullMarked;
