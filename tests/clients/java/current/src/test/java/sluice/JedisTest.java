package sluice;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisProtocol;
import redis.clients.jedis.bloom.BFReserveParams;
import redis.clients.jedis.bloom.CFReserveParams;

/** Jedis against the server at REDIS_URL. */
class JedisTest {
    private static RedisClient connect(RedisProtocol protocol) {
        var url = URI.create(System.getenv("REDIS_URL"));
        var config = DefaultJedisClientConfig.builder().protocol(protocol).build();
        var client = RedisClient.builder().hostAndPort(url.getHost(), url.getPort()).clientConfig(config).build();
        client.flushAll();
        return client;
    }

    private static Object call(RedisClient client, String name, String key, Object... words) {
        return client.executeCommand(new CommandArguments(() -> name.getBytes(StandardCharsets.UTF_8)).key(key).addObjects(words));
    }

    @ParameterizedTest
    @EnumSource(names = {"RESP2", "RESP3"})
    void filters(RedisProtocol protocol) {
        try (var client = connect(protocol)) {
            client.bfReserve("f", 1e-7, 1000, new BFReserveParams().expansion(4));
            assertEquals(List.of(true, false), client.bfMAdd("f", "a", "a"));
            assertEquals(List.of(true, false), client.bfMExists("f", "a", "b"));
            assertEquals(1000L, client.bfInfo("f").get("Capacity"));

            client.cfReserve("c", 1000, new CFReserveParams().bucketSize(4));
            assertEquals(List.of(true, true), client.cfInsert("c", "a", "a"));
            assertEquals(List.of(false, true), client.cfInsertNx("c", "a", "b"));
            assertTrue(client.cfDel("c", "b"));
            assertFalse(client.cfExists("c", "b"));
            assertEquals(4L, client.cfInfo("c").get("Bucket size"));
            for (var chunk = client.cfScanDump("c", 0); chunk.getKey() != 0; chunk = client.cfScanDump("c", chunk.getKey())) {
                client.cfLoadChunk("copy", chunk.getKey(), chunk.getValue());
            }
            assertEquals(2, client.cfCount("copy", "a"));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"RESP2", "RESP3"})
    void sketches(RedisProtocol protocol) {
        try (var client = connect(protocol)) {
            client.cmsInitByProb("n", 0.001, 0.01);
            assertEquals(5, client.cmsIncrBy("n", "a", 5));
            client.cmsMerge("n", Map.of("n", 2L));
            assertEquals(List.of(10L, 0L), client.cmsQuery("n", "a", "b"));
            assertEquals(2000L, client.cmsInfo("n").get("width"));

            client.topkReserve("t", 1);
            client.topkAdd("t", "a");
            assertEquals("a", client.topkIncrBy("t", "b", 3));
            assertEquals(List.of(false, true), client.topkQuery("t", "a", "b"));
            assertEquals(Map.of("b", 3L), client.topkListWithCount("t"));
            assertEquals(1L, client.topkInfo("t").get("k"));

            client.tdigestCreate("d", 200);
            assertTrue(Double.isNaN(client.tdigestMin("d")));
            client.tdigestAdd("d", 1, 2, 4.5);
            client.tdigestMerge("union", "d");
            assertEquals(List.of(2.0, 4.5), client.tdigestQuantile("union", 0.5, 1));
            assertEquals(List.of(Double.POSITIVE_INFINITY), client.tdigestByRank("d", 3));
            assertEquals(List.of(1L), client.tdigestRank("d", 2));
            assertEquals(3L, client.tdigestInfo("d").get("Observations"));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"RESP2", "RESP3"})
    void genericCalls(RedisProtocol protocol) {
        try (var client = connect(protocol)) {
            assertEquals(List.of(0L, 11L, 10L, -1L, 6L), call(client, "CL.THROTTLE", "g", 10, 10, 60));
            assertEquals(1L, call(client, "PF.ADD", "h", "a", "b"));
            assertEquals(2L, call(client, "PF.COUNT", "h"));
            client.bfAdd("f", "a");
            assertArrayEquals(new byte[] {(byte) 0xa0}, (byte[]) call(client, "BF.BULKEXISTS", "f", "WIDTH", 1, "aba"));
        }
    }
}
