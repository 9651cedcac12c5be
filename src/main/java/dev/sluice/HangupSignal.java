package dev.sluice;

import io.quarkus.runtime.ImageMode;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import org.graalvm.nativeimage.c.function.CFunction;
import org.jspecify.annotations.Nullable;

/** Turns SIGHUP, which would end the process, into a request to reload. */
public final class HangupSignal {
    private static final int SIGHUP = 1;
    private static final long SIG_DFL = 0;
    private static final long SIG_IGN = 1;

    private static @Nullable Runnable action;
    private static boolean missed;

    private HangupSignal() {}

    /**
     * Protects the native binary until {@link #install}. Unlike a handler, this lasts when the process replaces itself.
     */
    public static void ignore() {
        if (ImageMode.current().isNativeImage()) {
            signal(SIGHUP, SIG_IGN);
        }
    }

    /** From now on, a signal that arrives while the agent starts is kept until it can reload. */
    public static void install() {

        if (ImageMode.current().isNativeImage()) {
            // The runtime installs no handler for a signal that is ignored, as it also is under nohup.
            signal(SIGHUP, SIG_DFL);
        }
        // By reflection, because javac's warning about these supported classes cannot be suppressed.
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            InvocationHandler onHangup = (proxy, method, arguments) -> {
                onSignal();
                return null;
            };
            signal.getMethod("handle", signal, handler)
                    .invoke(
                            null,
                            signal.getConstructor(String.class).newInstance("HUP"),
                            Proxy.newProxyInstance(
                                    HangupSignal.class.getClassLoader(), new Class<?>[] {handler}, onHangup));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("SIGHUP cannot be handled", e);
        }
    }

    static synchronized void handleWith(Runnable reload) {
        action = reload;
        if (missed) {
            reload.run();
        }
    }

    private static synchronized void onSignal() {
        if (action == null) {
            missed = true;
        } else {
            action.run();
        }
    }

    @CFunction("signal")
    private static native long signal(int number, long handler);
}
