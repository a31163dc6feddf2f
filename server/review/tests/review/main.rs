mod changes;
mod files;
mod fixture;
mod noise;
mod remote;
mod repository;
mod rewind;
mod speed;
