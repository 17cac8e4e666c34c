package sluice;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.redisson.Redisson;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.redisson.api.countmin.CountMinInitArgs;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.redisson.config.Protocol;

/** Redisson against the server at REDIS_URL. */
class RedissonTest {
    private RedissonClient client;

    private void connect(Protocol protocol) {
        var config = new Config().setProtocol(protocol).setCodec(StringCodec.INSTANCE);
        config.useSingleServer().setAddress(System.getenv("REDIS_URL"));
        client = Redisson.create(config);
        client.getKeys().flushall();
    }

    @AfterEach
    void close() {
        client.shutdown();
    }

    /** Redisson has no generic call but a script. */
    private Object call(RScript.ReturnType type, String name, String key, Object... words) {
        var script = "return redis.call('" + name + "', KEYS[1], unpack(ARGV))";
        return client.getScript().eval(RScript.Mode.READ_WRITE, script, type, List.of(key), words);
    }

    @ParameterizedTest
    @EnumSource
    void filters(Protocol protocol) {
        connect(protocol);
        var bloom = client.<String>getBloomFilterNative("f");
        bloom.init(1e-7, 1000);
        assertEquals(Set.of("a", "b"), bloom.add(List.of("a", "b")));
        assertEquals(Set.of("a"), bloom.exists(List.of("a", "z")));
        assertEquals(1000, bloom.getInfo().getCapacity());

        var cuckoo = client.<String>getCuckooFilter("c");
        cuckoo.init(1000);
        assertTrue(cuckoo.add("a"));
        assertFalse(cuckoo.addIfAbsent("a"));
        assertEquals(1, cuckoo.count("a"));
        assertTrue(cuckoo.remove("a"));
        assertFalse(cuckoo.exists("a"));
        assertEquals(1, cuckoo.getInfo().getNumberOfDeletedItems());
    }

    @ParameterizedTest
    @EnumSource
    void sketches(Protocol protocol) {
        connect(protocol);
        var counts = client.<String>getCountMin("n");
        counts.init(CountMinInitArgs.probability(0.001, 0.01));
        assertEquals(5, counts.add("a", 5));
        assertEquals(Map.of("a", 5L, "b", 0L), counts.count(List.of("a", "b")));
        assertEquals(2000, counts.getInfo().getWidth());

        var top = client.<String>getTopK("t");
        top.init(1);
        top.add("a");
        assertEquals("a", top.incrementBy("b", 3));
        assertEquals(List.of(false, true), top.contains(List.of("a", "b")));
        assertEquals(Map.of("b", 3L), top.listWithCount());
        assertEquals(0.9, top.getInfo().getDecay());

        var digest = client.getTDigest("d");
        digest.create(200);
        digest.add(1, 2, 4.5);
        assertEquals(List.of(2.0, 4.5), digest.quantile(0.5, 1));
        assertEquals(List.of(1L), digest.rank(2));
        assertEquals(3, digest.getInfo().getObservations());
    }

    @ParameterizedTest
    @EnumSource
    void genericCalls(Protocol protocol) {
        connect(protocol);
        assertEquals(List.of(0L, 11L, 10L, -1L, 6L), call(RScript.ReturnType.LIST, "CL.THROTTLE", "g", 10, 10, 60));
        assertEquals(1L, call(RScript.ReturnType.LONG, "PF.ADD", "h", "a", "b"));
        assertEquals(2L, call(RScript.ReturnType.LONG, "PF.COUNT", "h"));
        client.getBloomFilterNative("f").add("a");
        var script = "return redis.call('BF.BULKEXISTS', KEYS[1], 'WIDTH', 1, 'aba')";
        byte[] bitmap = client.getScript(ByteArrayCodec.INSTANCE).eval(RScript.Mode.READ_ONLY, script, RScript.ReturnType.VALUE, List.of("f"));
        assertArrayEquals(new byte[] {(byte) 0xa0}, bitmap);
    }
}
