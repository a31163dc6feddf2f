mod addresses;
mod echoes;
mod endpoints;
mod harness;
mod noise;
mod proxying;
mod routes;
mod tls;
