package dev.sluice.monitor;

import org.jspecify.annotations.Nullable;

/**
 * The expiry of the certificates that one setting names.
 *
 * @param expires in epoch milliseconds
 * @param warning null unless a certificate is not valid, or expires within 30 days
 */
public record CertificateStatus(
        String setting, long expires, @Nullable String warning) {}
