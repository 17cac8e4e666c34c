"""redis-py against the server at REDIS_URL, in RESP2 and RESP3."""

import os
import unittest

import redis


def field(info, key, attribute):
    """redis-py gives a dictionary or an object, by protocol."""
    return info[key] if isinstance(info, dict) else getattr(info, attribute)


class Resp2(unittest.TestCase):
    protocol = 2

    def setUp(self):
        self.client = redis.from_url(os.environ["REDIS_URL"], protocol=self.protocol)
        self.addCleanup(self.client.close)
        self.client.flushall()
        self.call = self.client.execute_command

    def test_filters(self):
        bf = self.client.bf()
        self.assertTrue(bf.create("f", 1e-7, 1000, expansion=4))
        self.assertEqual(bf.add("f", "a"), 1)
        self.assertEqual(bf.madd("f", "a", "b"), [0, 1])
        self.assertEqual(bf.insert("f", ["c"], capacity=5, noCreate=True), [1])
        self.assertEqual(bf.exists("f", "c"), 1)
        self.assertEqual(bf.mexists("f", "b", "d"), [1, 0])
        self.assertEqual(bf.card("f"), 3)
        self.assertEqual(field(bf.info("f"), b"Capacity", "capacity"), 1000)
        self.assertEqual(field(bf.info("f"), b"Expansion rate", "expansionRate"), 4)

    def test_errors(self):
        bf = self.client.bf()
        bf.create("f", 0.0001, 1, noScale=True)
        bf.add("f", "a")
        with self.assertRaisesRegex(redis.ResponseError, "non scaling filter is full"):
            bf.add("f", "b")
        with self.assertRaisesRegex(redis.ResponseError, "item exists"):
            bf.create("f", 0.01, 1)

    def test_dump_and_load(self):
        bf = self.client.bf()
        bf.madd("f", *range(1000))
        iterator, data = bf.scandump("f", 0)
        while iterator:
            bf.loadchunk("copy", iterator, data)
            iterator, data = bf.scandump("f", iterator)
        self.assertTrue(all(bf.mexists("copy", *range(1000))))

    def test_limiters_and_counts(self):
        self.assertEqual(self.call("CL.THROTTLE", "g", 10, 10, 60), [0, 11, 10, -1, 6])
        self.assertEqual(self.call("CL.WINDOW", "w", 5, 1.5), [0, 5, 4, -1, 2])
        self.assertEqual(self.call("PF.ADD", "h", *(f"u{i}" for i in range(1001))), 1)
        self.assertEqual(self.call("PF.COUNT", "h"), 994)
        self.client.set("exported", self.call("PF.EXPORT", "h"))
        self.assertEqual(self.client.pfcount("exported"), 994)

    def test_filters_that_delete(self):
        cf = self.client.cf()
        self.assertTrue(cf.create("c", 1000, bucket_size=4))
        self.assertEqual(cf.insert("c", ["a", "a"]), [1, 1])
        self.assertEqual(cf.insertnx("c", ["a", "b"]), [0, 1])
        self.assertEqual(
            (cf.delete("c", "b"), cf.exists("c", "b"), cf.count("c", "a")), (1, 0, 2)
        )
        self.assertEqual(field(cf.info("c"), b"Bucket size", "bucketSize"), 4)

    def test_sketches(self):
        cms, topk, tdigest = (
            self.client.cms(),
            self.client.topk(),
            self.client.tdigest(),
        )
        cms.initbyprob("n", 0.001, 0.01)
        self.assertEqual(cms.incrby("n", ["a"], [5]), [5])
        cms.merge("n", 1, ["n"], [2])
        self.assertEqual(cms.query("n", "a", "b"), [10, 0])
        self.assertEqual(field(cms.info("n"), b"width", "width"), 2000)

        topk.reserve("t", 1, 100, 3, 0.9)
        topk.incrby("t", ["a", "b"], [1, 3])
        self.assertEqual(topk.query("t", "a", "b"), [0, 1])
        self.assertEqual(field(topk.info("t"), b"k", "k"), 1)

        tdigest.create("d", 200)
        tdigest.add("d", [1, 2, 4.5])
        self.assertEqual(tdigest.quantile("d", 0.5, 1), [2, 4.5])
        self.assertEqual(field(tdigest.info("d"), b"Compression", "compression"), 200)


class Resp3(Resp2):
    protocol = 3
