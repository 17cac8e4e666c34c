pub(crate) mod commands;
pub mod core;
