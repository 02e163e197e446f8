"""From config.xml to the lines of rules.debug, and from those lines to what pf would do."""
