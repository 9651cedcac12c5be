package dev.sluice.config;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.InvalidKeyException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.X509Certificate;
import java.security.interfaces.RSAKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;

/** A certificate, with the intermediate certificates that lead to its authority, and its private key. */
public record TlsIdentity(PemFile certificateFile, PemFile keyFile) {
    /** The files' content. The key belongs to the chain's first certificate. */
    public record Loaded(List<X509Certificate> chain, PrivateKey key) {}

    static Optional<TlsIdentity> read(ConfigSection section, String certificateKey, String keyKey) {
        Optional<PemFile> certificate = PemFile.read(section, certificateKey);
        Optional<PemFile> key = PemFile.read(section, keyKey);
        if (certificate.isPresent() != key.isPresent()) {
            throw section.error(keyKey, "and " + section.prefix() + certificateKey + " must be given together");
        }
        return certificate.map(file -> new TlsIdentity(file, key.orElseThrow()));
    }

    /** Returns the own certificate, followed by each one's issuer, in whichever order the file has them. */
    public List<X509Certificate> chain() {
        List<X509Certificate> rest = new ArrayList<>(new LinkedHashSet<>(certificateFile.certificates()));
        Optional<X509Certificate> next = rest.stream()
                .filter(own -> rest.stream().noneMatch(other -> !other.equals(own) && hasIssued(own, other)))
                .findFirst()
                .or(() -> Optional.of(rest.get(0)));
        List<X509Certificate> chain = new ArrayList<>();
        while (next.isPresent()) {
            X509Certificate last = next.get();
            chain.add(last);
            rest.remove(last);
            next = rest.stream().filter(issuer -> hasIssued(issuer, last)).findFirst();
        }
        return chain;
    }

    /** Throws a {@link ConfigException} if a file cannot be used, or if the key is not the certificate's. */
    public Loaded load() {
        List<X509Certificate> chain = chain();
        PrivateKeyInfo info = keyFile.privateKey();
        try {
            ASN1ObjectIdentifier algorithm = info.getPrivateKeyAlgorithm().getAlgorithm();
            // The JDK knows each of the other algorithms by its number too.
            PrivateKey key = KeyFactory.getInstance(
                            algorithm.equals(X9ObjectIdentifiers.id_ecPublicKey) ? "EC" : algorithm.getId())
                    .generatePrivate(new PKCS8EncodedKeySpec(info.getEncoded()));
            if (!isPair(key, chain.get(0).getPublicKey())) {
                throw keyFile.error("is not the key of the certificate %s in %s, which %s names"
                        .formatted(chain.get(0).getSubjectX500Principal(), certificateFile, certificateFile.setting()));
            }
            return new Loaded(chain, key);
        } catch (GeneralSecurityException | IOException e) {
            throw keyFile.error(
                    "holds a key that TLS cannot use (" + e.getMessage()
                            + "); the accepted keys are RSA, Ed25519, Ed448, and EC on the named curves P-256, P-384 and P-521");
        }
    }

    private static boolean hasIssued(X509Certificate issuer, X509Certificate subject) {
        return issuer.getSubjectX500Principal().equals(subject.getIssuerX500Principal());
    }

    private static boolean isPair(PrivateKey key, PublicKey certified) throws GeneralSecurityException {
        if (key instanceof RSAKey rsa) {
            return certified instanceof RSAKey other && rsa.getModulus().equals(other.getModulus());
        }
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "EC" -> "SHA256withECDSA";
                    case "DSA" -> "SHA256withDSA";
                    default -> key.getAlgorithm();
                });
        byte[] message = certified.getEncoded();
        signature.initSign(key);
        signature.update(message);
        byte[] signed = signature.sign();
        try {
            signature.initVerify(certified);
            signature.update(message);
            return signature.verify(signed);
        } catch (InvalidKeyException | SignatureException ofAnotherKind) {
            return false;
        }
    }
}
