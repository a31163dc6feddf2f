mod changes;
mod files;
mod fixture;
mod remote;
mod repository;
mod rewind;
mod speed;
