//! The real binary as a server, over HTTP.

mod accounts;
mod fixture;
mod forms;
mod identity;
mod instance_skills;
mod isolation;
mod leaks;
mod library;
mod lifecycle;
mod local;
mod proposal_pages;
mod remembered;
mod replicas;
mod reviews;
mod schedule;
mod security;
mod skill_pages;
mod tab;
