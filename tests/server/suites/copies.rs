//! `DUMP`, `COPY`, dumps in chunks, and digests.

use crate::families::kinds;
use crate::start;
use crate::workload::Workload;

#[test]
fn every_value_survives_dump_restore_and_copy() {
    let (_server, mut client) = start();
    Workload::new(1).run(&mut client, 4000);
    for key in client.get::<Vec<String>>("KEYS *") {
        client.setup(&format!("PERSIST {key}\nCOPY {key} copied REPLACE\nDEL chunked"));
        let (digest, payload) =
            (client.run(&format!("DEBUG DIGEST-VALUE {key}")), client.get::<Vec<u8>>(&format!("DUMP {key}")));
        assert_eq!(client.run_with("RESTORE restored 0", (payload, "REPLACE")), "OK");
        client.check("DEBUG DIGEST-VALUE copied restored", &format!("{digest} {digest}"));
        let family = match &*client.run(&format!("TYPE {key}")) {
            "sluice-bf" | "MBbloom--" => "BF",
            "sluice-cf" | "MBbloomCF" => "CF",
            _ => continue,
        };
        let chunks = client.scan_dump(family, &key);
        client.load_chunks(family, "chunked", &chunks);
        client.check("DEBUG DIGEST-VALUE chunked", &digest);
    }
}

#[test]
fn digests_tell_values_apart() {
    let (_server, mut client) = start();
    for kind in kinds() {
        client.setup(&format!("FLUSHALL\n{}", kind.create.replace("%k", "k")));
        let digests = ["first", "second"].map(|item| {
            client.setup(&kind.add.replace("%k", "k").replace("%i", item));
            client.digest()
        });
        assert_ne!(digests[0], digests[1], "{}", kind.add);
    }
}
