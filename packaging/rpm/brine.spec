# scripts/package fills the build root, and writes the scripts.
%global _build_id_links none
%global debug_package %{nil}

Name: brine
Version: %{brine_version}
Release: 1
Summary: Salt, rebuilt as one binary
License: Unspecified
Requires: coreutils findutils gawk sed
Recommends: /usr/bin/ssh
# Not Obsoletes, with which an ordinary update would replace Salt.
Conflicts: salt salt-api salt-cloud salt-master salt-minion salt-proxy salt-ssh salt-syndic

%description
Brine runs commands on many machines and keeps them configured, from Salt's
state trees, pillar, settings and keys.

%pre -f %{_topdir}/pre

%posttrans -f %{_topdir}/posttrans

%preun -f %{_topdir}/preun

%postun -f %{_topdir}/postun

%files
%defattr(-, root, root)
/usr/bin/*
/usr/lib/brine
/usr/lib/systemd/system/*
/usr/share/brine
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
%doc /usr/share/man/man1/*
# rpm neither writes nor removes these. Claiming them keeps it from renaming them as it erases Salt.
%ghost %config(noreplace) %attr(644, root, root) /etc/salt/master
%ghost %config(noreplace) %attr(644, root, root) /etc/salt/minion
%ghost %config(noreplace) %attr(644, root, root) /etc/salt/proxy
%ghost %config(noreplace) %attr(644, root, root) /etc/salt/roster
