"""Every public call and command beside a peer or a plain baseline, to find slow corners."""
