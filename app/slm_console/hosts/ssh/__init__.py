"""Reaching a host over SSH, on paramiko or the system's ssh."""
