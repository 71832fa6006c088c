package dev.berth.app.rig;

import dev.berth.simulator.Plugin;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a test once for each version of HAMi's device plugin. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@EnumSource(
        value = Plugin.class,
        mode = EnumSource.Mode.EXCLUDE,
        names = {"STOCK", "DRA"})
public @interface EachHamiVersion {}
