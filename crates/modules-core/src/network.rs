//! The `network` module: the machine's addresses and routes, and arithmetic on addresses.

mod arithmetic;
mod interfaces;
mod reach;
mod routes;

use brine_runtime::Module;

pub static MODULE: Module = Module::new(
    "network",
    &[
        &arithmetic::CALC_NET,
        &arithmetic::CONVERT_CIDR,
        &arithmetic::IP_IN_SUBNET,
        &arithmetic::IPHEXVAL,
        &arithmetic::IS_LOOPBACK,
        &arithmetic::IS_PRIVATE,
        &arithmetic::REVERSE_IP,
        &interfaces::HW_ADDR,
        &interfaces::IFACESTARTSWITH,
        &interfaces::IN_SUBNET,
        &interfaces::INTERFACE,
        &interfaces::INTERFACE_IP,
        &interfaces::INTERFACES,
        &interfaces::IP_ADDRS,
        &interfaces::IP_ADDRS6,
        &interfaces::IP_NETWORKS,
        &interfaces::IP_NETWORKS6,
        &interfaces::SUBNETS,
        &interfaces::SUBNETS6,
        &reach::CONNECT,
        &reach::FQDNS,
        &reach::GET_FQDN,
        &reach::GET_HOSTNAME,
        &routes::DEFAULT_ROUTE,
        &routes::GET_ROUTE,
        &routes::ROUTES,
    ],
)
.aliases(&[
    ("hwaddr", &interfaces::HW_ADDR),
    ("ipaddrs", &interfaces::IP_ADDRS),
    ("ipaddrs6", &interfaces::IP_ADDRS6),
]);
