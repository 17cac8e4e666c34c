pub(crate) mod commands;
pub mod core;
pub(crate) mod types;
