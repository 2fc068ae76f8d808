mod framing;
mod netconfd;
mod xml;
