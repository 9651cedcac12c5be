/**
 * Bearer tokens for logging in to either kind of broker: given in the configuration, read from a file, or fetched with
 * OAuth's client-credentials flow. No token or secret appears in an error. Both connectors also use the probe that
 * recognizes a port without TLS.
 */
@NullMarked
package dev.sluice.upstream.login;

import org.jspecify.annotations.NullMarked;
