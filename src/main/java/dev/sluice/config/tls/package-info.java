/** Puts the keys and certificates that the settings name to use: as the JDK's TLS objects, and as dates of expiry. */
@NullMarked
package dev.sluice.config.tls;

import org.jspecify.annotations.NullMarked;
