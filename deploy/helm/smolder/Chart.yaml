apiVersion: v2
name: smolder
description: An always-on profiler on each node, and optionally one view of them all
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # for appArmorProfile
