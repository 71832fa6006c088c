package dev.berth.core.select;

import com.github.zafarkhaja.semver.Version;
import java.util.ArrayList;
import java.util.List;

/** A semantic version. Build metadata has no part in its order or equality. */
record CelSemver(Version version) implements Comparable<CelSemver> {
    static CelSemver parse(String text) {
        return new CelSemver(Version.tryParse(text)
                .orElseThrow(() -> new IllegalArgumentException("not a semantic version: " + text))
                .withoutBuildMetadata());
    }

    static boolean isValid(String text) {
        return Version.isValid(text);
    }

    /** Drops a leading v and leading zeros, and supplies a missing minor or patch number. */
    static String normalized(String text) {
        List<String> parts = new ArrayList<>(List.of(text.replaceFirst("^v", "").split("\\.", 3)));
        parts.replaceAll(part -> part.replaceFirst("^0+(?=\\d)", ""));
        while (parts.size() < 3) {
            parts.add("0");
        }
        return String.join(".", parts);
    }

    @Override
    public int compareTo(CelSemver other) {
        return version.compareTo(other.version);
    }
}
