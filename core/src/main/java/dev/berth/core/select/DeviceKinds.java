package dev.berth.core.select;

import static java.util.Objects.requireNonNull;

import dev.berth.schemas.Device;
import dev.berth.schemas.Pooled;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.ast.CelConstant;
import dev.cel.common.ast.CelExpr;
import dev.cel.common.ast.CelExpr.ExprKind;
import dev.cel.common.navigation.CelNavigableAst;
import dev.cel.common.navigation.CelNavigableExpr;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Sorts devices into the kinds that one expression can tell apart, by the attributes and capacities that it names. Every
 * card has a UUID of its own, so without this no two would be of a kind.
 */
final class DeviceKinds {
    private static final Set<String> LOOK_UPS = Set.of("_[_]", "_[?_]", "_?._");

    private final List<String> attributes = new ArrayList<>();
    private final List<String> capacities = new ArrayList<>();

    /** It does something with a whole map, such as to count or search it. */
    private boolean readsAll;

    DeviceKinds(CelAbstractSyntaxTree ast) {
        CelNavigableAst.fromAst(ast)
                .getRoot()
                .allNodes()
                .filter(node -> node.getKind() == ExprKind.Kind.IDENT
                        && node.expr().ident().name().replaceFirst("^\\.", "").equals(CelSelector.VARIABLE))
                .map(DeviceKinds::pathFrom)
                .forEach(this::add);
    }

    /** Equal for devices that get the same answer. */
    List<@Nullable Object> of(Device device) {
        Pooled pooled = requireNonNull(device.getPooled());
        List<@Nullable Object> kind = new ArrayList<>();
        kind.add(device.getResource());
        kind.add(pooled.getShareable());
        if (readsAll) {
            kind.add(pooled.getAttributes());
            kind.add(pooled.getQuantities());
        }
        attributes.forEach(name -> kind.add(DeviceView.lookUp(pooled.getAttributes(), device.getResource(), name)));
        capacities.forEach(name -> kind.add(DeviceView.lookUp(pooled.getQuantities(), device.getResource(), name)));
        return kind;
    }

    private void add(List<String> path) {
        String field = path.isEmpty() ? "" : path.get(0);
        if (field.equals(DeviceView.ATTRIBUTES) && path.size() >= 3) {
            attributes.add(path.get(1) + "/" + path.get(2));
        } else if (field.equals(DeviceView.CAPACITY) && path.size() >= 3) {
            capacities.add(path.get(1) + "/" + path.get(2));
        } else {
            readsAll |= !field.equals(DeviceView.DRIVER) && !field.equals(DeviceView.SHAREABLE);
        }
    }

    /** The constant keys that are looked up, one within the other, starting from the node. */
    private static List<String> pathFrom(CelNavigableExpr start) {
        List<String> path = new ArrayList<>();
        for (CelNavigableExpr node = start;
                node.parent().isPresent();
                node = node.parent().get()) {
            String key = keyOf(node.parent().get().expr());
            if (key == null) {
                break;
            }
            path.add(key);
        }
        return path;
    }

    private static @Nullable String keyOf(CelExpr lookUp) {
        if (lookUp.getKind() == ExprKind.Kind.SELECT) {
            return lookUp.select().field();
        }
        if (lookUp.getKind() != ExprKind.Kind.CALL
                || !LOOK_UPS.contains(lookUp.call().function())) {
            return null;
        }
        CelConstant key = lookUp.call().args().get(1).constantOrDefault();
        return key.getKind() == CelConstant.Kind.STRING_VALUE ? key.stringValue() : null;
    }
}
