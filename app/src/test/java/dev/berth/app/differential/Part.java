package dev.berth.app.differential;

import java.util.Map;

/** An object to create, and what is to become of it afterwards. */
record Part(Map<String, Object> object, Map<String, Object> status, boolean terminating) {
    Part(Map<String, Object> object, Map<String, Object> status) {
        this(object, status, false);
    }
}
