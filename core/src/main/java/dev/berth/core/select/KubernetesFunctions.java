package dev.berth.core.select;

import static dev.cel.common.types.SimpleType.BOOL;
import static dev.cel.common.types.SimpleType.DOUBLE;
import static dev.cel.common.types.SimpleType.DYN;
import static dev.cel.common.types.SimpleType.INT;
import static dev.cel.common.types.SimpleType.STRING;

import dev.cel.bundle.CelFunction;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.CelMutableAst;
import dev.cel.common.ast.CelExpr;
import dev.cel.common.ast.CelMutableExpr;
import dev.cel.common.navigation.CelNavigableMutableAst;
import dev.cel.common.navigation.CelNavigableMutableExpr;
import dev.cel.common.types.CelType;
import dev.cel.common.types.ListType;
import dev.cel.common.types.OpaqueType;
import dev.cel.extensions.CelExtensions;
import dev.cel.extensions.CelListsExtensions;
import dev.cel.extensions.CelStringExtensions;
import dev.cel.runtime.CelFunctionOverload;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The functions that Kubernetes adds to CEL for quantities, versions, patterns and lists. */
final class KubernetesFunctions {
    // Without format and lists.range, either of which could fill the heap in one step.
    static final CelStringExtensions TEXTS =
            CelExtensions.strings(EnumSet.complementOf(EnumSet.of(CelStringExtensions.Function.FORMAT)));
    static final CelListsExtensions LISTS =
            CelExtensions.lists(EnumSet.complementOf(EnumSet.of(CelListsExtensions.Function.RANGE)));

    /** Changes nothing. It is where the meter sees a pattern before it is compiled. */
    static final String PATTERN = "@pattern";

    /** Any domain can be looked up, but only those that the device publishes are {@code in} its maps. */
    private static final String PUBLISHED = "@published";

    private static final Map<String, String> GUARDS =
            Map.of("@in", PUBLISHED, "matches", PATTERN, "find", PATTERN, "findAll", PATTERN);

    private static final CelType QUANTITY = OpaqueType.create("kubernetes.Quantity");
    private static final CelType SEMVER = OpaqueType.create("kubernetes.Semver");
    private static final CelType LIST = ListType.create(DYN);
    private static final CelType STRINGS = ListType.create(STRING);

    private KubernetesFunctions() {}

    static List<CelFunction> all() {
        return Stream.of(quantities(), versions(), comparisons(), patterns(), lists())
                .flatMap(List::stream)
                .map(CelFunction.Builder::build)
                .toList();
    }

    /** Wraps the operands that need a look before they are used: the map after {@code in}, and patterns. */
    static CelAbstractSyntaxTree guarded(CelAbstractSyntaxTree parsed) {
        CelMutableAst ast = CelMutableAst.fromCelAst(parsed);
        CelNavigableMutableExpr root = CelNavigableMutableAst.fromAst(ast).getRoot();
        long id = root.maxId();
        for (CelMutableExpr node :
                root.allNodes().map(CelNavigableMutableExpr::expr).toList()) {
            String guard = node.getKind() == CelExpr.ExprKind.Kind.CALL
                    ? GUARDS.get(node.call().function())
                    : null;
            int operand = guard == null || node.call().target().isPresent() ? 0 : 1;
            if (guard != null && operand < node.call().args().size()) {
                node.call()
                        .setArg(
                                operand,
                                CelMutableExpr.ofCall(
                                        ++id,
                                        CelMutableExpr.CelMutableCall.create(
                                                guard, node.call().args().get(operand))));
            }
        }
        return ast.toParsedAst();
    }

    private static List<CelFunction.Builder> quantities() {
        return List.of(
                named("quantity").addGlobalOverload(QUANTITY, STRING, String.class, CelQuantity::parse),
                named("isQuantity").addGlobalOverload(BOOL, STRING, String.class, CelQuantity::isValid),
                named("sign").addGlobalOverload(INT, QUANTITY, CelQuantity.class, q ->
                        (long) q.amount().signum()),
                named("isInteger").addMemberOverload(BOOL, QUANTITY, CelQuantity.class, CelQuantity::isInteger),
                named("asInteger")
                        .addMemberOverload(
                                INT,
                                QUANTITY,
                                CelQuantity.class,
                                q -> q.amount().longValueExact()),
                named("asApproximateFloat")
                        .addMemberOverload(
                                DOUBLE,
                                QUANTITY,
                                CelQuantity.class,
                                q -> q.amount().doubleValue()),
                sum("add", 1),
                sum("sub", -1));
    }

    private static CelFunction.Builder sum(String name, int sign) {
        return named(name)
                .addMemberOverload(
                        QUANTITY,
                        QUANTITY,
                        QUANTITY,
                        CelQuantity.class,
                        CelQuantity.class,
                        (q, other) -> q.plus(sign, other.amount()))
                .addMemberOverload(
                        QUANTITY,
                        QUANTITY,
                        INT,
                        CelQuantity.class,
                        Long.class,
                        (q, other) -> q.plus(sign, BigDecimal.valueOf(other)));
    }

    private static List<CelFunction.Builder> versions() {
        return List.of(
                named("semver")
                        .addGlobalOverload(SEMVER, STRING, String.class, CelSemver::parse)
                        .addGlobalOverload(
                                SEMVER,
                                STRING,
                                BOOL,
                                String.class,
                                Boolean.class,
                                (text, lenient) -> CelSemver.parse(lenient ? CelSemver.normalized(text) : text)),
                named("isSemver")
                        .addGlobalOverload(BOOL, STRING, String.class, CelSemver::isValid)
                        .addGlobalOverload(
                                BOOL,
                                STRING,
                                BOOL,
                                String.class,
                                Boolean.class,
                                (text, lenient) -> CelSemver.isValid(lenient ? CelSemver.normalized(text) : text)),
                named("major")
                        .addMemberOverload(
                                INT, SEMVER, CelSemver.class, v -> v.version().majorVersion()),
                named("minor")
                        .addMemberOverload(
                                INT, SEMVER, CelSemver.class, v -> v.version().minorVersion()),
                named("patch")
                        .addMemberOverload(
                                INT, SEMVER, CelSemver.class, v -> v.version().patchVersion()));
    }

    private static List<CelFunction.Builder> comparisons() {
        return List.of(
                comparison("compareTo", INT, order -> order),
                comparison("isGreaterThan", BOOL, order -> order > 0),
                comparison("isLessThan", BOOL, order -> order < 0));
    }

    private static CelFunction.Builder comparison(
            String name, CelType result, CelFunctionOverload.Unary<Long> ofOrder) {
        return named(name)
                .addMemberOverload(
                        result,
                        QUANTITY,
                        QUANTITY,
                        CelQuantity.class,
                        CelQuantity.class,
                        (one, other) -> ofOrder.apply((long) Integer.signum(one.compareTo(other))))
                .addMemberOverload(
                        result,
                        SEMVER,
                        SEMVER,
                        CelSemver.class,
                        CelSemver.class,
                        (one, other) -> ofOrder.apply((long) Integer.signum(one.compareTo(other))));
    }

    private static List<CelFunction.Builder> patterns() {
        return List.of(
                named(PATTERN).addGlobalOverload(STRING, STRING, String.class, pattern -> pattern),
                named("find")
                        .addMemberOverload(
                                STRING,
                                STRING,
                                STRING,
                                String.class,
                                String.class,
                                (text, pattern) -> findAll(text, pattern, 1).stream()
                                        .findFirst()
                                        .orElse("")),
                named("findAll")
                        .addMemberOverload(
                                STRINGS,
                                STRING,
                                STRING,
                                String.class,
                                String.class,
                                (text, pattern) -> findAll(text, pattern, -1))
                        .addMemberOverload(
                                STRINGS,
                                List.of(STRING, STRING, INT),
                                List.of(String.class, String.class, Long.class),
                                all -> findAll((String) all[0], (String) all[1], (Long) all[2])));
    }

    /** A negative limit is none. */
    private static List<String> findAll(String text, String pattern, long limit) {
        List<String> found = new ArrayList<>();
        com.google.re2j.Matcher matcher =
                com.google.re2j.Pattern.compile(pattern).matcher(text);
        while (found.size() != limit && matcher.find()) {
            found.add(matcher.group());
        }
        return found;
    }

    @SuppressWarnings("unchecked") // A list of things that have no order fails when it is evaluated, as it should.
    private static List<CelFunction.Builder> lists() {
        return List.of(
                named(PUBLISHED)
                        .addGlobalOverload(
                                DYN,
                                DYN,
                                Object.class,
                                value -> value instanceof DeviceView.Domains domains ? Map.copyOf(domains) : value),
                named("min").addMemberOverload(DYN, LIST, List.class, list -> Collections.min(list, null)),
                named("max").addMemberOverload(DYN, LIST, List.class, list -> Collections.max(list, null)),
                named("sum").addMemberOverload(DYN, LIST, List.class, KubernetesFunctions::total),
                named("isSorted")
                        .addMemberOverload(
                                BOOL,
                                LIST,
                                List.class,
                                list -> list.stream().sorted().toList().equals(list)));
    }

    private static Object total(List<?> numbers) {
        if (numbers.stream().anyMatch(Double.class::isInstance)) {
            return numbers.stream().mapToDouble(Double.class::cast).sum();
        }
        return numbers.stream().mapToLong(Long.class::cast).reduce(0, Math::addExact);
    }

    private static CelFunction.Builder named(String name) {
        return CelFunction.newBuilder(name);
    }
}
