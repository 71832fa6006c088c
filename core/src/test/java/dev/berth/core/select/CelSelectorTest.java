package dev.berth.core.select;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.Pooling;
import dev.berth.schemas.Device;
import dev.berth.schemas.SemanticVersion;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CelSelectorTest {
    private static final String NVIDIA = "device.attributes['gpu.nvidia.com']";

    private static Device card(String uuid, long index) {
        return Pooling.device("p", uuid)
                .attribute("type", "gpu")
                .attribute("uuid", uuid)
                .attribute("index", index)
                .attribute("ecc", true)
                .attribute("productName", "NVIDIA A100-SXM4-80GB")
                .attribute("cudaComputeCapability", new SemanticVersion("8.0.0"))
                .attribute("resource.kubernetes.io/pcieRoot", "pci0000:00")
                .quantity("memory", 80L << 30)
                .build();
    }

    private static CelSelector.Answer ask(String expression) {
        return CelSelector.of(expression
                        .replace("NV", NVIDIA)
                        .replace(NVIDIA + "IDIA", "NVIDIA")
                        .replace("MEM", "device.capacity['gpu.nvidia.com'].memory"))
                .test(card("GPU-1", 3));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "device.driver == 'gpu.nvidia.com' && NV.type == 'gpu' && NV.ecc && NV.index > 2.5",
                "!device.allowMultipleAllocations",
                "device.attributes['resource.kubernetes.io'].pcieRoot.startsWith('pci')",
                "size(device.attributes['other.example.com']) == 0 && !has(device.capacity['other.example.com'].memory)",
                "!('type' in device.attributes['other.example.com']) && 'type' in NV",
                "'gpu.nvidia.com' in device.attributes && !('other.example.com' in device.attributes)",
                "NV.?absent.orValue(7) == 7 && NV.?index.orValue(7) == 3 && device.attributes['x.io'].?a.orValue(true)",
                "cel.bind(gpu, NV, gpu.type == 'gpu' && gpu['index'] in [1, 3])",
                "NV.productName.lowerAscii().matches('a100') && NV.productName.split(' ')[0] == 'NVIDIA'",
                "MEM.compareTo(quantity('40Gi')) > 0 && MEM == quantity('81920Mi') && MEM != quantity('80G')",
                "MEM.isGreaterThan(quantity('80G')) && MEM.isLessThan(quantity('1e11')) && MEM.asInteger() == 85899345920",
                "quantity('1.5k').add(500).sub(quantity('1000m')) == quantity('1999') && sign(quantity('-1n')) == -1",
                "!quantity('500m').isInteger() && quantity('500m').asApproximateFloat() == 0.5 && !quantity('10E').isInteger()",
                "isQuantity('1.3Gi') && !isQuantity('1,3G') && !isQuantity('200K') && !isQuantity('Mi') && !isQuantity('')",
                "NV.cudaComputeCapability.isGreaterThan(semver('7.5.0')) && NV.cudaComputeCapability == semver('8.0.0+b')",
                "NV.cudaComputeCapability.major() == 8 && semver('1.2.3').minor() == 2 && semver('1.2.3').patch() == 3",
                "semver('1.0.0-rc.2').compareTo(semver('1.0.0-rc.10')) == -1 && semver('1.0.0-rc.1').isLessThan(semver('1.0.0'))",
                "semver('v08.1', true) == semver('8.1.0') && isSemver('v1', true) && !isSemver('v1.0.0') && !isSemver('1.0')",
                "NV.productName.find('[0-9]+GB') == '80GB' && 'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'a1b2'.findAll('[0-9]', 1) == ['1']",
                "[3, 1, 2].min() == 1 && [3, 1, 2].max() == 3 && [1, 2].sum() == 3 && [1, 2].isSorted() ",
                "'abca'.indexOf('c') == 2 && NV.type.lastIndexOf('u') == 2 && sets.contains([1, 2, 3], [NV.index])",
                "NV.exists(name, name == 'uuid') && NV.all(name, value, name != '')",
                "NV.absent == 1 || true"
            })
    void holds(String expression) {
        assertThat(ask(expression).error()).isNull();
        assertThat(ask(expression).matches()).isTrue();
        assertThat(ask("!(" + expression + ")"))
                .extracting(CelSelector.Answer::matches, CelSelector.Answer::error)
                .containsExactly(false, null);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            quoteCharacter = '"',
            value = {
                "NV.absent == 1; absent",
                "device.attributes['other.example.com'].type == 'gpu'; type",
                "NV.index; not true or false",
                "quantity('lots') == MEM; quantity",
                "isIP('10.0.0.1'); isIP",
                "device.driver.find('((a{1000}){1000})' + '{1000}') == ''; too large",
                "device.driver.matches('(?:(?:[(]{1,1000}?){1000}){1000}'); too large",
                "'abc'.matches('(){1000}(){1000}'); too large",
                "matches(device.driver, '((a{1000}){1000}){1000}'); too large",
                "[0, 1, 2, 3, 4, 5, 6, 7].all(i, !device.driver.matches('(abcdefghijklmnopqrstuvwxyz){250}')); over 10000 steps",
                "device.driver ==; mismatched input",
                "cel.bind(l, [0,1,2,3,4,5,6,7,8,9], l.all(a, l.all(b, l.all(c, l.all(d, true))))) || true; over 10000 steps",
                "cel.bind(s, 'aaaaaaaaaaaaaaaa', s.replace('a', s).replace('a', s).replace('a', s).replace('a', s).replace('a', s).replace('a', s).replace('a', s) != ''); over 10000 steps",
                "cel.bind(a, [1, 1, 1, 1, 1, 1, 1, 1], cel.bind(b, [a, a, a, a, a, a, a, a], cel.bind(c, [b, b, b, b, b, b, b, b], cel.bind(d, [c, c, c, c, c, c, c, c], cel.bind(e, [d, d, d, d, d, d, d, d], [e, e, e, e] == [e, e, e, e]))))); over 10000 steps"
            })
    void failsRatherThanBeingFalse(String expression, String message) {
        assertThat(ask(expression).matches()).isFalse();
        assertThat(ask(expression).error()).contains(message);
    }

    @Test
    void cardsThatDifferOnlyInWhatItDoesNotReadGetOneAnswer() {
        CelSelector selector = CelSelector.of(NVIDIA + ".type == 'gpu' && " + NVIDIA + ".?index.orValue(0) < 4");

        assertThat(selector.test(card("GPU-2", 1))).isSameAs(selector.test(card("GPU-3", 1)));
        assertThat(selector.test(card("GPU-2", 5)).matches()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "cel.bind(d, device, d.attributes['gpu.nvidia.com'].uuid == 'GPU-2')",
                "cel.bind(k, 'uuid', device.attributes['gpu.nvidia.com'][k] == 'GPU-2')",
                "device.attributes['gpu.' + 'nvidia.com'].uuid == 'GPU-2'",
                "device.attributes.exists(domain, device.attributes[domain].?uuid == optional.of('GPU-2'))",
                "device['attributes']['gpu.nvidia.com'][?'uuid'].orValue('') == 'GPU-2'"
            })
    void anAttributeThatIsReadInARoundaboutWayStillTellsCardsApart(String expression) {
        assertThat(CelSelector.of(expression).test(card("GPU-2", 1)).matches()).isTrue();
        assertThat(CelSelector.of(expression).test(card("GPU-3", 1)).matches()).isFalse();
    }
}
