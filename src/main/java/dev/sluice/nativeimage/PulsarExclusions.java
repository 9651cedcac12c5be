package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.RecomputeFieldValue;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.nio.ByteBuffer;
import java.security.Provider;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.pulsar.client.api.CryptoKeyReader;
import org.apache.pulsar.client.api.MessageCrypto;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.impl.schema.AutoConsumeSchema;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.util.SecurityUtility;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x9.X9ECParameters;
import org.bouncycastle.asn1.x9.X9ECParametersHolder;
import org.bouncycastle.crypto.ec.CustomNamedCurves;
import org.jspecify.annotations.Nullable;

/** Excludes unused parts of the Pulsar client, which would add megabytes to the native binary. */
@SuppressWarnings("DoNotCallSuggester") // Only the client calls them.
final class PulsarExclusions {
    private PulsarExclusions() {}

    static UnsupportedOperationException leftOut() {
        return new UnsupportedOperationException("this part of the Pulsar client is not in the binary");
    }

    /** Sluice decodes payloads itself, without the client's typed schemas. */
    @TargetClass(AutoConsumeSchema.class)
    static final class TypedSchemas {
        @Substitute
        static Schema<?> generateSchema(SchemaInfo info) {
            throw leftOut();
        }

        @Substitute
        static Schema<?> getSchema(SchemaInfo info) {
            throw leftOut();
        }

        private TypedSchemas() {}
    }

    @TargetClass(SecurityUtility.class)
    static final class BouncyCastleProvider {
        @Alias
        @RecomputeFieldValue(kind = RecomputeFieldValue.Kind.Reset)
        static @Nullable Provider BC_PROVIDER;

        @Substitute
        public static boolean isBCFIPS() {
            return false;
        }

        private BouncyCastleProvider() {}
    }

    /** Without these tuned curves, Bouncy Castle uses its general ones. */
    @TargetClass(CustomNamedCurves.class)
    static final class TunedCurves {
        @Substitute
        static @Nullable X9ECParameters getByOID(ASN1ObjectIdentifier curve) {
            return null;
        }

        @Substitute
        static @Nullable X9ECParametersHolder getByOIDLazy(ASN1ObjectIdentifier curve) {
            return null;
        }

        private TunedCurves() {}
    }

    /** Sluice uses {@code PayloadCipher} instead. */
    @Substitute
    @TargetClass(className = "org.apache.pulsar.client.impl.crypto.MessageCryptoBc")
    static final class StockCrypto implements MessageCrypto<MessageMetadata, MessageMetadata> {
        @Substitute
        StockCrypto(String context, boolean generatesKeys) {
            throw leftOut();
        }

        @Substitute
        @Override
        public void addPublicKeyCipher(Set<String> names, CryptoKeyReader keys) {
            throw leftOut();
        }

        @Substitute
        @Override
        public boolean removeKeyCipher(String name) {
            throw leftOut();
        }

        @Substitute
        @Override
        public int getMaxOutputSize(int inputBytes) {
            throw leftOut();
        }

        @Substitute
        @Override
        public void encrypt(
                Set<String> names,
                CryptoKeyReader keys,
                Supplier<MessageMetadata> metadata,
                ByteBuffer in,
                ByteBuffer out) {
            throw leftOut();
        }

        @Substitute
        @Override
        public boolean decrypt(
                Supplier<MessageMetadata> metadata, ByteBuffer in, ByteBuffer out, CryptoKeyReader keys) {
            throw leftOut();
        }
    }
}
