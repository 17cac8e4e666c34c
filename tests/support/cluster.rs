use super::{Server, Setup, wait_until};

pub fn id(node: &Server) -> String {
    node.client().run("CLUSTER MYID")
}

/// Three primaries with a third of the slots each, then a replica of the first.
pub fn start_cluster() -> Vec<Server> {
    start_cluster_with("")
}

pub fn start_cluster_with(more_config: &str) -> Vec<Server> {
    let config = "cluster-enabled yes\ncluster-node-timeout 2000\ncluster-replica-validity-factor 0\ncluster-allow-replica-migration no";
    let nodes: Vec<_> = (0..4).map(|_| Setup::new().config(config).config(more_config).start()).collect();
    for (index, (node, slots)) in nodes.iter().zip([0..5461, 5461..10_923, 10_923..16_384]).enumerate() {
        node.client().get_with::<()>("CLUSTER ADDSLOTS", slots.collect::<Vec<u16>>());
        node.client().setup(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
    }
    for (index, node) in nodes.iter().enumerate() {
        nodes[..index]
            .iter()
            .for_each(|other| node.client().setup(&format!("CLUSTER MEET 127.0.0.1 {}", other.port())));
    }
    wait_until("the replica is accepted", || {
        nodes[3].client().run(&format!("CLUSTER REPLICATE {}", id(&nodes[0]))) == "OK"
    });
    for node in &nodes {
        wait_until("the cluster is up", || {
            node.client().run("CLUSTER INFO").contains("cluster_state:ok")
                && node.client().run("CLUSTER NODES").contains("slave")
        });
    }
    nodes[0].sync(&nodes[3]);
    nodes
}
