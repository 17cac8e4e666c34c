//! Limiters, against naive models.

mod gcra;
mod leases;
mod quota;
mod window;
