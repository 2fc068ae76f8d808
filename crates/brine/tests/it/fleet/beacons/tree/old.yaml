beacons:
  cert_info:
    - files:
        - ROOT/certificate.pem: {notify_days: -1}
        - ROOT/certificate.pem
