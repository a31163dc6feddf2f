mod addresses;
mod doors;
mod echoes;
mod harness;
mod proxying;
mod routes;
mod tls;
