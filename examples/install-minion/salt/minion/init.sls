# Installs the minion on a host with systemd. Put a static build beside this file, as brine-x86_64 or the like, then:
#
#   salt-ssh '*' state.apply minion
#   salt-key -A

/usr/local/bin/brine:
  file.managed:
    - source: salt://minion/brine-{{ grains['cpuarch'] }}
    - mode: '0755'

brine-commands:
  cmd.run:
    - name: /usr/local/bin/brine link /usr/local/bin
    - creates: /usr/local/bin/salt-minion
    - require:
      - file: /usr/local/bin/brine

/etc/salt/minion:
  file.serialize:
    - serializer: yaml
    - dataset: {{ dict(pillar['minion'], id=grains['id']) | tojson }}
    - makedirs: True
    - dir_mode: '0755'
    - mode: '0600'

/etc/systemd/system/salt-minion.service:
  file.managed:
    - source: salt://minion/salt-minion.service

salt-minion:
  service.running:
    - enable: True
    - require:
      - cmd: brine-commands
    - watch:
      - file: /usr/local/bin/brine
      - file: /etc/salt/minion
      - file: /etc/systemd/system/salt-minion.service
